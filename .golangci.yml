version: "2"
run:
  build-tags: [interop, shared, compat, keycloak]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - gosec
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # depguard sees only direct imports, so each rule also covers every package that the protected ones may import.
    depguard:
      rules:
        libraries-link-no-server:
          files:
            - $all
            - "!$test"
            - "!**/internal/backend/**"
            - "!**/internal/server/**"
            - "!**/internal/registry/**"
            - "!**/internal/profile/**"
            - "!**/internal/cli/**"
            - "!**/internal/testing/servertest/**"
            - "!**/cmd/**"
          deny:
            - pkg: github.com/placard/placard/internal/backend
              desc: the public packages must link no database and no server
            - pkg: github.com/placard/placard/internal/server
              desc: the public packages must link no database and no server
            - pkg: github.com/placard/placard/internal/registry
              desc: the public packages must link no database and no server
            - pkg: github.com/placard/placard/internal/profile
              desc: the public packages must link no database and no server
            - pkg: github.com/placard/placard/internal/cli$
              desc: the public packages must link no database and no server
            - pkg: github.com/placard/placard/internal/testing/servertest
              desc: the public packages must link no database and no server
        formats-do-no-io:
          files:
            - "**/catalog/*.go"
            - "**/trust/*.go"
            - "**/internal/format/**"
            - "**/internal/hostname/**"
            - "**/internal/limit/**"
            - "**/internal/parallel/**"
            - "!$test"
          # Of Placard's own packages they may import only one another, and so never internal/fetch.
          list-mode: lax
          allow:
            - github.com/placard/placard/catalog
            - github.com/placard/placard/internal/format
            - github.com/placard/placard/internal/hostname
            - github.com/placard/placard/internal/limit
            - github.com/placard/placard/internal/parallel
          deny:
            - pkg: github.com/placard/placard
              desc: formats, catalog and trust take bytes, and fetch nothing
        index-takes-plain-values:
          files: ["**/internal/index/**", "!$test"]
          deny:
            - pkg: github.com/placard/placard/internal/config
              desc: give the index plain fields, not placard.yaml
    lll:
      line-length: 130
      tab-width: 4
    misspell:
      ignore-rules: [authorised, colour]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/placard/placard/internal/testing/sitetest, github.com/placard/placard/internal/testing/servertest]
  exclusions:
    rules:
      # A struct tag cannot be wrapped.
      - source: '`json:".*"`$'
        linters: [lll]
      # Every path in the command comes from its user, so this rule has nothing true to find there. Its findings also vary
      # from run to run, because it follows only some callers of a function (securego/gosec#1712). G304 still applies.
      - path: internal/cli/
        linters: [gosec]
        text: G703
      # Tests read and run what they have just made, and use weak keys and seeded randomness on purpose.
      - path: _test\.go
        linters: [gosec]
      # The package of test documents reads as a small language.
      - path: _test\.go
        text: dot-imports
      # must() hides from the linter that the body is closed.
      - path: _test\.go
        linters: [bodyclose]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
