version: "2"

run:
  tests: true

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gosec
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert

  exclusions:
    presets:
      # Nothing can be done about an error from Close or from printing.
      - std-error-handling
    rules:
      # Tests and their harness start programs, hold made-up secrets and use scratch files.
      - path: (_test\.go$|^internal/testenv/)
        linters: [gosec]

  settings:
    errcheck:
      exclude-functions:
        # Deferred, so it fails harmlessly after every commit.
        - (*database/sql.Tx).Rollback

    gosec:
      excludes:
        # Unchecked errors: errcheck reports these.
        - G104
        # Integer conversions: it cannot see that input is bounded where it enters.
        - G115
        # A file named by a variable: paths come from the operator's settings, never from a request.
        - G304
        # math/rand: it only makes jitter. Secrets come from crypto/rand.
        - G404

    misspell:
      ignore-rules:
        # The API's own spelling of the order status.
        - cancelled

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      enable-default-rules: true
      rules:
        # A comment is for a reason, and many names need none.
        - name: exported
          disabled: true
        # Resolvers and handlers have their signatures dictated, and the names document them.
        - name: unused-parameter
          disabled: true
        # Test helpers take their testing.TB first.
        - name: context-as-argument
          arguments:
            - allow-types-before: "*testing.T,*testing.B,testing.TB"

    # A package may import those on later lines:
    #
    #   cli
    #   sheet, rehearse
    #   app
    #   httpserver
    #   web
    #   graph
    #   audit
    #   orders, waitingroom
    #   catalog, webhook, views
    #   outbox
    #   deployment
    #   gate, cache, events
    #   link, store
    #   auth, embedded
    #   memo
    #   metrics, batch, migrations
    #   sale
    #
    # testenv imports none of ours. Tests may import anything.
    # The rules list what is allowed, so nothing can import testenv, or a new package that has no place yet.
    depguard:
      rules:
        main:
          list-mode: lax
          files: ["${base-path}/*.go", "!$test"]
          deny: &ours
            - pkg: flashsale/
              desc: imports must follow the order in .golangci.yml
          allow: [flashsale/internal/cli]
        cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/sheet, flashsale/internal/rehearse, flashsale/internal/app, flashsale/internal/httpserver,
            flashsale/internal/web, flashsale/graph, flashsale/internal/audit, flashsale/internal/orders,
            flashsale/internal/waitingroom, flashsale/internal/catalog, flashsale/internal/webhook, flashsale/internal/views,
            flashsale/internal/outbox, flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache,
            flashsale/internal/events, flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth,
            flashsale/internal/embedded, flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch,
            flashsale/migrations, flashsale/internal/sale
          ]
        sheet:
          list-mode: lax
          files: ["${base-path}/internal/sheet/**", "${base-path}/internal/rehearse/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/app, flashsale/internal/httpserver, flashsale/internal/web, flashsale/graph,
            flashsale/internal/audit, flashsale/internal/orders, flashsale/internal/waitingroom, flashsale/internal/catalog,
            flashsale/internal/webhook, flashsale/internal/views, flashsale/internal/outbox, flashsale/internal/deployment,
            flashsale/internal/gate, flashsale/internal/cache, flashsale/internal/events, flashsale/internal/link,
            flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded, flashsale/internal/memo,
            flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations, flashsale/internal/sale
          ]
        app:
          list-mode: lax
          files: ["${base-path}/internal/app/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/httpserver, flashsale/internal/web, flashsale/graph, flashsale/internal/audit,
            flashsale/internal/orders, flashsale/internal/waitingroom, flashsale/internal/catalog, flashsale/internal/webhook,
            flashsale/internal/views, flashsale/internal/outbox, flashsale/internal/deployment, flashsale/internal/gate,
            flashsale/internal/cache, flashsale/internal/events, flashsale/internal/link, flashsale/internal/store,
            flashsale/internal/auth, flashsale/internal/embedded, flashsale/internal/memo, flashsale/internal/metrics,
            flashsale/internal/batch, flashsale/migrations, flashsale/internal/sale
          ]
        httpserver:
          list-mode: lax
          files: ["${base-path}/internal/httpserver/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/web, flashsale/graph, flashsale/internal/audit, flashsale/internal/orders,
            flashsale/internal/waitingroom, flashsale/internal/catalog, flashsale/internal/webhook, flashsale/internal/views,
            flashsale/internal/outbox, flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache,
            flashsale/internal/events, flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth,
            flashsale/internal/embedded, flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch,
            flashsale/migrations, flashsale/internal/sale
          ]
        web:
          list-mode: lax
          files: ["${base-path}/internal/web/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/graph, flashsale/internal/audit, flashsale/internal/orders, flashsale/internal/waitingroom,
            flashsale/internal/catalog, flashsale/internal/webhook, flashsale/internal/views, flashsale/internal/outbox,
            flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache, flashsale/internal/events,
            flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded,
            flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations,
            flashsale/internal/sale
          ]
        graph:
          list-mode: lax
          files: ["${base-path}/graph/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/graph, flashsale/internal/audit, flashsale/internal/orders, flashsale/internal/waitingroom,
            flashsale/internal/catalog, flashsale/internal/webhook, flashsale/internal/views, flashsale/internal/outbox,
            flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache, flashsale/internal/events,
            flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded,
            flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations,
            flashsale/internal/sale
          ]
        audit:
          list-mode: lax
          files: ["${base-path}/internal/audit/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/orders, flashsale/internal/waitingroom, flashsale/internal/catalog, flashsale/internal/webhook,
            flashsale/internal/views, flashsale/internal/outbox, flashsale/internal/deployment, flashsale/internal/gate,
            flashsale/internal/cache, flashsale/internal/events, flashsale/internal/link, flashsale/internal/store,
            flashsale/internal/auth, flashsale/internal/embedded, flashsale/internal/memo, flashsale/internal/metrics,
            flashsale/internal/batch, flashsale/migrations, flashsale/internal/sale
          ]
        orders:
          list-mode: lax
          files: ["${base-path}/internal/orders/**", "${base-path}/internal/waitingroom/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/catalog, flashsale/internal/webhook, flashsale/internal/views, flashsale/internal/outbox,
            flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache, flashsale/internal/events,
            flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded,
            flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations,
            flashsale/internal/sale
          ]
        catalog:
          list-mode: lax
          files: ["${base-path}/internal/catalog/**", "${base-path}/internal/webhook/**", "${base-path}/internal/views/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/outbox, flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache,
            flashsale/internal/events, flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth,
            flashsale/internal/embedded, flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch,
            flashsale/migrations, flashsale/internal/sale
          ]
        outbox:
          list-mode: lax
          files: ["${base-path}/internal/outbox/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/deployment, flashsale/internal/gate, flashsale/internal/cache, flashsale/internal/events,
            flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded,
            flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations,
            flashsale/internal/sale
          ]
        deployment:
          list-mode: lax
          files: ["${base-path}/internal/deployment/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/gate, flashsale/internal/cache, flashsale/internal/events, flashsale/internal/link,
            flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded, flashsale/internal/memo,
            flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations, flashsale/internal/sale
          ]
        gate:
          list-mode: lax
          files: ["${base-path}/internal/gate/**", "${base-path}/internal/cache/**", "${base-path}/internal/events/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/link, flashsale/internal/store, flashsale/internal/auth, flashsale/internal/embedded,
            flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations,
            flashsale/internal/sale
          ]
        link:
          list-mode: lax
          files: ["${base-path}/internal/link/**", "${base-path}/internal/store/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/auth, flashsale/internal/embedded, flashsale/internal/memo, flashsale/internal/metrics,
            flashsale/internal/batch, flashsale/migrations, flashsale/internal/sale
          ]
        auth:
          list-mode: lax
          files: ["${base-path}/internal/auth/**", "${base-path}/internal/embedded/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/memo, flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations,
            flashsale/internal/sale
          ]
        memo:
          list-mode: lax
          files: ["${base-path}/internal/memo/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/metrics, flashsale/internal/batch, flashsale/migrations, flashsale/internal/sale
          ]
        metrics:
          list-mode: lax
          files: ["${base-path}/internal/metrics/**", "${base-path}/internal/batch/**", "${base-path}/migrations/**", "!$test"]
          deny: *ours
          allow: [
            flashsale/internal/sale
          ]
        sale:
          list-mode: lax
          files: ["${base-path}/internal/sale/**", "!$test"]
          deny: *ours
        testenv:
          list-mode: lax
          files: ["${base-path}/internal/testenv/**", "!$test"]
          deny: *ours
