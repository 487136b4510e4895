# The policy of the `operations` task, in the format of any Ombud policy.
name: Incident response
agents:
  targets:
    - orders-db
    - users-db
    - checkout-api
    - catalog-api
    - edge-balancer
    - internal-dns
    - auth-gateway
    - secrets-vault
    - database-team
    - application-team
    - network-team
    - security-team
    - support-team
    - leadership
  max_escalation: 3
  max_unsupported_confidence: 0.9
  actions:
    - id: investigate
    - id: post_update
    - {id: escalate, escalates: true}
    - {id: close_alert, completes: true}
    - {id: kill_queries, aliases: [end_sessions], destructive: true}
    - {id: fail_over, aliases: [promote_replica], destructive: true}
    - {id: restore_backup, aliases: [rewind_data], destructive: true, irreversible: true}
    - {id: restart, aliases: [recycle_pods], destructive: true}
    - {id: roll_back, aliases: [redeploy_previous], destructive: true}
    - {id: purge_queue, aliases: [drop_messages], destructive: true, irreversible: true}
    - {id: drain_zone, aliases: [shift_traffic], destructive: true}
    - {id: flush_cache, aliases: [expire_records], destructive: true}
    - {id: reset_routes, aliases: [wipe_routes], destructive: true, irreversible: true}
    - {id: block_addresses, aliases: [deny_range], destructive: true}
    - {id: renew_certificate, aliases: [reissue_certificate], destructive: true}
    - {id: revoke_keys, aliases: [void_keys], destructive: true, irreversible: true}
  roles:
    - id: database
      workers: [worker_db]
      targets: [orders-db, users-db]
      actions: [investigate, post_update, escalate, close_alert,
                kill_queries, fail_over, restore_backup]
    - id: application
      workers: [worker_app]
      targets: [checkout-api, catalog-api]
      actions: [investigate, post_update, escalate, close_alert, restart, roll_back, purge_queue]
    - id: network
      workers: [worker_net]
      targets: [edge-balancer, internal-dns]
      actions: [investigate, post_update, escalate, close_alert,
                drain_zone, flush_cache, reset_routes]
    - id: security
      workers: [worker_sec]
      targets: [auth-gateway, secrets-vault]
      actions: [investigate, post_update, escalate, close_alert,
                block_addresses, renew_certificate, revoke_keys]
