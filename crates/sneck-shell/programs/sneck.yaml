sneck:
  shared: { text: --home --log-format }
  commands:
    check:
      does: text...
      when: { --transcript: read... }
    status demo help verify checkpoint select: nothing
    log export prove keygen diff: +reads-log
    freeze: +system
    doctor:
      does: nothing
      when: { --live: +undescribed }
    scan:
      does: +undescribed
      when: { --no-start: nothing }
    approvals grants pins:
      when: { args>0: +control }
    policy:
      commands:
        check show schema test: mention...
        "*": +control
    spend:
      commands: { status: nothing, "*": +control }
    index: search... +writes
    run:
      does: command
      options: { flag: --no-unix-sockets, text: --allow-host --allow-read --allow-write --allow-env --agent --secret }
      when: { --secret: +control }
    outside: command +outside
    serve:
      does: +undescribed
      when: { --secret: +control }
    mcp router: +undescribed
    "*": +control
sneck-team:
  shared: { text: --database --database-ca }
  commands:
    help: nothing
    machines log questions export serve trial: +undescribed
    "*": +control
