tools:
  count:
    task: required
    answers:
      - {when: {label: quick}, delay: 50ms, text: Counted.}
      - {delay: 1h}
