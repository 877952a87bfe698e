kind: litert
