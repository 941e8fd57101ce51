version: "2"
run:
  tests: true
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled]
    depguard:
      rules:
        rules-stand-alone:
          files: ["**/internal/billing/*.go"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/shopspring/decimal
            - github.com/stretchr/testify
            - github.com/entitled-go/entitled/internal/billing
        one-binary-links-the-server:
          files: ["!**/internal/embedded/temporalserver/*.go"]
          deny:
            - pkg: go.temporal.io/server
              desc: only internal/embedded/temporalserver may link the Temporal server
  exclusions:
    rules:
      - linters: [errcheck]
        source: 'fmt\.Fprint'
formatters:
  enable: [gofmt]
