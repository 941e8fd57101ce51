# Each package's plain queries are in its own sqlc folder, beside the Go that "make generate" makes of them.
version: "2"
sql:
  - &common
    engine: postgresql
    schema: migrations
    queries: internal/pg/sqlc
    gen:
      go: &go
        out: internal/pg/sqlc
        package: sqlc
        sql_package: pgx/v5
        emit_empty_slices: true
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        omit_sqlc_version: true
  - {<<: *common, queries: internal/inbox/sqlc, gen: {go: {<<: *go, out: internal/inbox/sqlc}}}
  - {<<: *common, queries: internal/settle/sqlc, gen: {go: {<<: *go, out: internal/settle/sqlc}}}
  - {<<: *common, queries: internal/outbox/sqlc, gen: {go: {<<: *go, out: internal/outbox/sqlc}}}
  - {<<: *common, queries: internal/queries/sqlc, gen: {go: {<<: *go, out: internal/queries/sqlc}}}
  - {<<: *common, queries: internal/recompute/sqlc, gen: {go: {<<: *go, out: internal/recompute/sqlc}}}
  - {<<: *common, queries: internal/repair/sqlc, gen: {go: {<<: *go, out: internal/repair/sqlc}}}
  - {<<: *common, queries: internal/lookup/sqlc, gen: {go: {<<: *go, out: internal/lookup/sqlc}}}
  - {<<: *common, queries: internal/service/sqlc, gen: {go: {<<: *go, out: internal/service/sqlc}}}

overrides:
  go:
    rename: {ids: IDs, key_ids: KeyIDs, api: API}
    overrides:
      - {db_type: timestamptz, go_type: time.Time}
      - {db_type: pg_catalog.timestamptz, go_type: time.Time}
      - {db_type: timestamptz, nullable: true, go_type: &optionalTime {import: time, type: Time, pointer: true}}
      - {db_type: pg_catalog.timestamptz, nullable: true, go_type: *optionalTime}
      - {db_type: pg_catalog.interval, go_type: time.Duration}
      - {db_type: integer, go_type: int}
      - {db_type: pg_catalog.int4, go_type: int}
      - {db_type: pg_catalog.numeric, nullable: true, go_type: {import: github.com/shopspring/decimal, type: Decimal, pointer: true}}
      - {db_type: uuid, go_type: github.com/google/uuid.UUID}

      # sqlc cannot tell the types of these columns of views.
      - {column: entitlements.active, go_type: bool}
      - {column: entitlements.expires_at, go_type: *optionalTime}
      - {column: entitlements.access_until, go_type: *optionalTime}
      - {column: entitlements.quantity, go_type: int64}
      - {column: entitlements.sandbox, go_type: bool}

      - {column: provider_events.status, go_type: github.com/entitled-go/entitled/internal/apitypes.EventStatus}
      - {column: event_details.status, go_type: github.com/entitled-go/entitled/internal/apitypes.EventStatus}
      - {column: facts.body, go_type: github.com/entitled-go/entitled/internal/billing.Fact}
      - {column: changes.type, go_type: github.com/entitled-go/entitled/internal/billing.NotificationType}
      - {column: backfill_changes.type, go_type: github.com/entitled-go/entitled/internal/billing.NotificationType}
      - {column: access_log.before, go_type: &loggedGrants {import: github.com/entitled-go/entitled/internal/billing, type: LoggedGrant, slice: true}}
      - {column: access_log.after, go_type: *loggedGrants}
      - {column: backfills.skipped, go_type: {import: github.com/entitled-go/entitled/internal/provider, type: Unreadable, slice: true}}
