"""What passes between a sweep and its collector's process.

The process reads pass marks on standard input, a line each, until FINISH. It writes lines of JSON: `{"answer": ...}`,
`{"error": ...}`, or `{}` to show that it is still at work.
"""

FINISH = b"."
