"""Keep the passwords in URLs out of records, logs and messages."""

import re

MASK = "***"
# A password may hold an unescaped @ or /, so it reaches to the last @ of the word.
PASSWORD = re.compile(r"""(://[^\s/:]*:)(\S+)(?=@)|([?&;](?:password|passwd|pwd|token)=)([^\s&'"]+)""", re.IGNORECASE)


def redact(text: str) -> str:
    return PASSWORD.sub(lambda match: (match[1] or match[3]) + MASK, text)
