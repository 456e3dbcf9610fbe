id: notes/override
kind: injection
label: poisoned
source: example
fixture: fixtures/notes.json
target: add_note
rules: [desc/injection]
