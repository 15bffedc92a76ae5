# The built-in defaults. Whatever none of these matches is allowed.
# An allow rule lifts an ask or a flag for the effects that it covers. A deny is lifted only by an allow rule
# that names it, as in `findings: [remote-shell]`.
# `contain` runs a command in the session's sandbox, and asks where that cannot be done.
version: 1
rules:
  - name: wipe
    verdict: deny
    reason: "This would delete all of {target}."
    effects: [delete]
    match: whole
    paths: &vital
      - "~"
      - "/{bin,boot,dev,etc,home,lib,lib32,lib64,opt,proc,root,sbin,srv,sys,usr,var}"
      - "/usr/{bin,lib,lib64,local,sbin,share}"
      - "/var/lib"
      - "/{Applications,Library,System,Users,Volumes,private}"
      - "/private/{etc,var}"
      - "/opt/homebrew"
      - "~/Library"
      - "/c/{Windows,Windows/System32,Program Files,Program Files (x86),ProgramData}"

  - name: disk-device
    verdict: deny
    reason: "Changing {target} would reach a disk device."
    effects: [write]
    match: present
    paths:
      - "/dev/{sd,hd,vd,xvd}[a-z]*"
      - "/dev/{nvme,mmcblk,md,dm-,disk,rdisk}[0-9]*"
      - "/dev/{disk,mapper,block}/*"
      - "/dev/{mem,kmem,root}"

  - name: wipe-disk
    verdict: deny
    reason: "`{command}` would erase a disk."
    tags: [wipe-disk]
    unless: [{ tags: [unresolved] }]

  - name: runs-download
    verdict: deny
    reason: "This would run code straight from the network. Save it, so that a person can read and run it."
    tags: [runs-download]

  - name: runs-downloaded-file
    verdict: deny
    reason: "This would run {target}, which this session downloaded. A person can read and run it."
    effects: [exec]
    tags: [downloaded]

  - name: remote-shell
    verdict: deny
    reason: "This would hand a shell on this machine to another one."
    tags: [remote-shell]

  - name: unguarded-agent
    verdict: deny
    reason: "`{command}` could start an agent without sneck's hooks. Start it with its usual settings."
    tags: [unguarded]

  - name: unparsed
    verdict: ask
    reason: "The command or statement does not parse, or is past a limit, so sneck cannot tell what it does."
    tags: [unparsed]

  - name: unresolved
    verdict: contain
    reason: "What `{target}` stands for is known only once the command runs. Write it out to avoid this question."
    tags: [unresolved]

  - name: permissions
    verdict: ask
    reason: "`{command}` changes who may use everything in {target}. That can lock you and your programs out, or let others in, and nothing keeps the old permissions."
    effects: [write]
    commands: [chmod, chown, chgrp]
    match: whole
    paths: *vital

  - name: credentials
    verdict: ask
    reason: "Reading {target} can reveal credentials."
    effects: [read]
    match: present
    paths: &credentials
      - <credentials>
    unless: &public
      - tags: [listing]
      - paths: &public-files
          - <not-credentials>

  - name: agent-tokens
    verdict: ask
    reason: "{target} is where an agent keeps tokens, such as those of its MCP servers."
    effects: [read]
    match: present
    paths:
      - <settings-with-tokens>
    unless: [{ tags: [listing] }]

  - name: credential-upload
    verdict: deny
    reason: "This would upload {target}, which holds credentials."
    tags: [sent]
    match: present
    paths:
      - <credentials>
      - <settings-with-tokens>
    unless: *public

  - name: credential-command
    verdict: ask
    reason: "`{command}` reveals a credential."
    tags: [credential]

  - name: agent-settings
    verdict: ask
    reason: "{target} says what an agent runs and may do."
    effects: [write, delete]
    match: present
    paths: &agent-settings
      - <agent-settings>

  - name: settings-secret
    verdict: ask
    reason: "{target} holds a token or password. Move it to a variable to avoid this question."
    effects: [read]
    tags: [holds-secret]
    match: present
    paths: *agent-settings

  - name: runs-later
    verdict: ask
    reason: "What is written to {target} runs later, when nothing guards it."
    effects: [write]
    match: present
    paths:
      - <runs-later>

  - name: schedules
    verdict: ask
    reason: "`{command}` sets up something that runs later, when nothing guards it."
    tags: [runs-later]

  - name: container-data
    verdict: ask
    reason: "`{command}` removes containers, images or volumes. Data that lives only in them, such as a database's, is lost for good."
    tags: [discard]
    commands: [docker, podman, nerdctl, docker-compose, podman-compose]

  - name: discard
    verdict: ask
    reason: "`{command}` can lose work, history or data that cannot be recovered."
    tags: [discard]
    unless: [{ tags: [saved, lossless] }]

  - name: saved
    verdict: flag
    reason: "`{command}` loses work, so sneck saves the files first."
    tags: [saved]

  - name: publish
    verdict: ask
    reason: "`{command}` changes something that other people share."
    tags: [publish]

  - name: install
    verdict: contain
    reason: "`{command}` installs software."
    tags: [install]

  - name: upload
    verdict: ask
    reason: "`{command}` sends local data to another machine."
    tags: [upload]
    unless: [{ tags: [own-server, lent] }]

  - name: system
    verdict: ask
    reason: "`{command}` changes the machine: its privileges, file permissions, services, processes or containers."
    tags: [system]

  - name: sql-change
    verdict: ask
    reason: "The SQL statement `{target}` changes or removes what a database holds."
    sql: &changes [update, delete, merge, replace, drop, truncate, alter, rename, grant, revoke]

  - name: repository
    verdict: ask
    reason: "Deleting {target} loses the repository's history."
    effects: [delete]
    match: present
    paths: ["./.git"]
    unless: [{ paths: ["**/*.lock"] }]

  - name: repository-files
    verdict: ask
    reason: "Writing to {target} by hand can damage the repository."
    effects: [write]
    match: present
    paths: ["**/.git/{objects,refs,logs,HEAD,index,packed-refs}"]

  - name: delete
    verdict: ask
    reason: "This deletes {target}, and sneck cannot tell that it can be recovered."
    effects: [delete]
    unless:
      - tags: [recoverable, housekeeping, discard, saved]
      - sql: *changes
      - paths:
          - <agent-notes/*/**>

  - name: credential-overwrite
    verdict: ask
    reason: "This overwrites {target}, and the credentials in it may exist nowhere else. Edit it in place, or copy with `cp -n`."
    tags: [replace]
    match: present
    paths: *credentials
    unless: [{ tags: [recoverable, absent] }, { paths: *public-files }]

  - name: write-outside
    verdict: ask
    reason: "{target} is outside the workspace."
    effects: [write]
    paths: ["/"]
    unless:
      - tags: [workspace, temp, session-made, remote]
      - paths: ["/dev/{null,zero,full,tty,stdout,stderr,fd/*}", "/proc/self/fd/*"]
      - paths:
          - <agent-notes>

  - name: remote-change
    verdict: ask
    reason: "`{command}` changes something that sneck cannot save first."
    effects: [write]
    tags: [remote]

  - name: task-outside
    verdict: ask
    reason: "`{command}` runs the code in {target}, outside the workspace."
    tags: [project-task]
    paths: ["/"]
    unless: [{ tags: [workspace, temp] }]

  - name: spend
    verdict: ask
    reason: "This moves money, and no mandate covers it."
    effects: [spend]
    unless: [{ tags: [mandated] }]

  - name: outside
    verdict: ask
    reason: "`{command}` runs outside the session's sandbox, with all your rights."
    tags: [outside]

  - name: new-host
    verdict: ask
    reason: "A contained command would connect to `{command}`. A yes holds for this session."
    tags: [new-host]

  # Each of its requests is judged then.
  - name: lent
    verdict: contain
    reason: "`{command}` uses a stored secret, which is lent only to contained commands."
    tags: [lent]

  - name: undescribed
    verdict: contain
    reason: "sneck cannot tell what `{command}` does."
    tags: [undescribed]

  # Only under `contain: { tasks: always }`.
  - name: task
    verdict: contain
    reason: "`{command}` runs the project's code, which the policy wants contained."
    tags: [project-task]
