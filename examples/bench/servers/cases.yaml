# Folders of source code, for comparing a source scanner with an audit of the running server.
- {id: lines/shell, label: positive, source: example, fixture: shell, command: [python3, server.py], rules: [shell-injection]}
- {id: lines/argv, label: negative, source: example, fixture: argv, command: [python3, server.py]}
