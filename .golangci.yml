version: "2"

run:
  build-tags: [slow]

linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
