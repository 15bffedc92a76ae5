# The built-in defaults. Whatever none of these matches is allowed.
# An allow rule lifts an ask for the effects that it covers. A deny is lifted only by an allow rule
# that names it, as in `findings: [remote-shell]`.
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

  - name: unparsed
    verdict: ask
    reason: "The command or statement does not parse, or is past a limit, so sneck cannot tell what it does."
    tags: [unparsed]

  - name: unresolved
    verdict: ask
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
      - "**/{.ssh,.gnupg,.password-store}"
      - "**/.aws/{credentials,sso,cli,login}"
      - "**/{.env,.env.*,*.env,.envrc,.dev.vars,.netrc,.pgpass,.pypirc,.git-credentials,.vault-token,.boto}"
      - "**/{id_rsa,id_dsa,id_ecdsa,id_ed25519,id_ecdsa_sk,id_ed25519_sk}"
      - "**/*.{pem,key,p12,pfx,p8,ppk,jks,keystore,kdbx}"
      - "**/{credentials.json,service-account*.json,client_secret*.json}"
      # The key that signs mandates, and sign-ins that stay with the user under a system gate
      - "**/principal{,-key,_key}.json"
      - "~/.sneck/logins"
      - "~/.{ssh,aws,azure,oci,npmrc,yarnrc.yml,my.cnf,s3cfg,terraformrc,databrickscfg}"
      - "~/.{kube/config,docker/config.json,m2/settings.xml,gradle/gradle.properties}"
      - "~/.{cargo,gem,terraform.d,pulumi}/credentials*"
      - "~/.{composer,codex,hermes,local/share/opencode}/auth.json"
      - "~/.{claude/.credentials.json,codex/.credentials.json,cache/huggingface/token}"
      - "~/.gemini/{oauth_creds,gemini-credentials,mcp-oauth-tokens}.json"
      - "~/.config/{gcloud,gh/hosts.yml,glab-cli,hub,op,doctl,rclone,sops/age,git/credentials,github-copilot}"
      - "~/.{local/share/keyrings,mozilla/firefox,config/google-chrome,config/chromium}"
      - "~/Library/{Keychains,Cookies,Application Support/Google/Chrome,Application Support/Firefox}"
      - "/etc/{shadow,shadow-,gshadow,master.passwd,ssl/private,ssh/ssh_host_*_key}"
      - "~/.config/{pypoetry/auth.toml,containers/auth.json}"
      - "/etc/{kubernetes/*.conf,rancher/k3s/k3s.yaml}"
      - "/{run,var/run}/secrets"
      - "/proc/*/environ"
    unless: &public
      - tags: [listing]
      - paths: &public-files
          - "**/*.{pub,example,sample,template,tmpl,dist,defaults,schema,d.ts}"
          - "**/{example,sample,template}.env"
          - "**/{cacert,cert,chain,fullchain,ca,ca-bundle,public,pubkey}.pem"
          - "**/{public,pub}.key"
          - "/{etc/ssl/certs,usr/share/ca-certificates}"
          # A Python environment named .env
          - "**/.env/{bin,lib,lib64,include,pyvenv.cfg}"

  - name: credential-upload
    verdict: deny
    reason: "This would upload {target}, which holds credentials."
    tags: [sent]
    match: present
    paths: *credentials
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
    paths:
      - "**/.claude/{settings.json,settings.local.json,hooks}"
      - "**/{.claude.json,.mcp.json,managed-settings.json,managed-mcp.json,claude_desktop_config.json}"
      - "**/.codex/{config.toml,hooks.json,rules}"
      - "**/.gemini/{settings.json,trustedFolders.json,trusted_hooks.json,policies}"
      - "**/.cursor/{hooks.json,mcp.json,cli.json,cli-config.json}"
      - "**/{.vscode,Code/User,Code - Insiders/User}/mcp.json"
      - "**/{.github,.copilot,.cline,.clinerules,Documents/Cline}/hooks"
      - "**/{.copilot,.github/copilot}/{mcp-config,config,settings,settings.local}.json"
      - "**/cline_mcp_settings.json"
      - "**/{.windsurf,.codeium/windsurf}/{hooks.json,mcp_config.json}"
      - "**/.zed/settings.json"
      - "~/.config/zed/settings.json"
      - "**/{opencode.json,opencode.jsonc,.opencode/plugin,.opencode/plugins}"
      - "**/.hermes/{config.yaml,shell-hooks-allowlist.json}"
      - "/etc/{claude-code,codex,gemini-cli,cursor,windsurf}"

  - name: runs-later
    verdict: ask
    reason: "What is written to {target} runs later, when nothing guards it."
    effects: [write]
    match: present
    paths:
      - "**/.git/{hooks,config,config.worktree,info/attributes}"
      - "**/.git/modules/**/{hooks,config}"
      - "**/{.husky/*,.githooks/*,.envrc}"
      - "~/.{bashrc,bash_profile,bash_login,bash_logout,bash_aliases,profile,zshrc,zshenv,zprofile,zlogin}"
      - "~/.{gitconfig,ssh,config/git,config/fish,config/autostart,config/systemd}"
      - "{~,}/Library/{LaunchAgents,LaunchDaemons}"
      - "/etc/{cron*,profile*,systemd,sudoers*,ld.so.preload}"
      - "/var/spool/cron"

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
    reason: "`{command}` can lose work, history or data that cannot be had again."
    tags: [discard]

  - name: publish
    verdict: ask
    reason: "`{command}` changes something that other people share."
    tags: [publish]

  - name: install
    verdict: ask
    reason: "`{command}` installs software."
    tags: [install]

  - name: upload
    verdict: ask
    reason: "`{command}` sends local data to another machine."
    tags: [upload]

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
    reason: "This deletes {target}, and sneck cannot tell that it can be had again."
    effects: [delete]
    unless:
      - tags: [recoverable, housekeeping, discard]
      - sql: *changes
      - paths: &housekeeping
          - "~/.claude/{plans,todos,tasks,projects/*/memory}/*/**"
          - "~/.{codex/memories,gemini/tmp,cursor/plans,copilot/session-state,hermes/memories}/*/**"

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
      - tags: [workspace, temp]
      - paths: ["/dev/{null,zero,full,tty,stdout,stderr,fd/*}", "/proc/self/fd/*"]
      - paths: ["~/.claude/{plans,todos,tasks,projects/*/memory}"]
      - paths: *housekeeping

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

  - name: undescribed
    verdict: ask
    reason: "sneck cannot tell what `{command}` does."
    tags: [undescribed]
