curl:
  does: url... via:curl =download
  options:
    flag: -O --remote-name --remote-name-all --head --compressed --fail --proto-default
    text: -X -o -m -r -w --request --output --output-dir --max-time --connect-timeout --retry --retry-delay
      --retry-max-time --range --write-out --max-redirs --limit-rate --proto --max-filesize -C -z
      --noproxy --time-cond --capath --interface --ciphers
    header: -H -A -e --header --user-agent --referer
    login: -u -U --user --proxy-user
    secret: --oauth2-bearer --pass --proxy-pass --tlspassword
    url: --url -x --proxy --preproxy --socks5 --socks5-hostname --doh-url
    data: -d -F --data --data-raw --data-binary --data-ascii --data-urlencode --form --form-string --json --url-query
    upload: -T --upload-file
    mention: -b --cookie
    read: -E --cert --key --cacert --netrc-file
    replace: -D -c --dump-header --cookie-jar --trace --trace-ascii --stderr --libcurl --etag-save --hsts --alt-svc
    undescribed: -K -Q --config --quote --unix-socket --abstract-unix-socket --resolve --connect-to --variable --engine
  when:
    -w=*%output*,@*|--write-out=*%output*,@*: +undescribed
    -n|--netrc: +credential
    -d|-F|--data|--data-raw|--data-binary|--data-ascii|--data-urlencode|--form|--form-string|--json|--url-query: +upload
    -H=*method*|--header=*method*: +upload
    -X=p*,d*,m*,c*,l*,u*|--request=p*,d*,m*,c*,l*,u*: +upload
    arg=file:*|--url=file:*: =lines
wget:
  does: url... via:wget
  options:
    flag: --spider
    text: -P -t -T -w -l -A -R --directory-prefix --tries --timeout --method --post-data --body-data
    header: -U --header --user-agent --user --referer
    secret: --password --http-password --ftp-password --proxy-password
    download: -O --output-document
    upload: --post-file --body-file
    write: -o -a --output-file --append-output --save-cookies
    undescribed: -e -i --execute --input-file --config --use-askpass
  when:
    --post-data|--body-data|--method: +upload =download
    -O|--output-document: =download
http https xh:
  does: url data... =download
  options: { download: -o --output, login: -a --auth }
  when:
    --offline: text data...
    first=get,head args=2: text url =download
    first=get,head,post,put,patch,delete: text url data... +upload
    -d|--download: url data... +upload
    args>1|--raw: +upload
ssh:
  does: machine shell-there +upload
  options:
    flag: -4 -6 -A -a -C -f -G -K -k -M -N -n -q -T -t -v -X -x -Y -y
    text: -p -l -L -R -D -J -W -c -b -m -S -O -e -B -Q
    list: -i
    write: -E
    undescribed: -F -I -s -w
    ssh-option: -o
  when: { -V|-Q args=0: nothing }
mosh autossh:
  does: url rest +upload
  options: { text: -p -l -L -R -D -M, list: -i, undescribed: -F --ssh, ssh-option: -o }
scp:
  does: text... via:sync +upload
  options: { text: -P -J -c -l, list: -i, ssh-option: -o, undescribed: -S -F }
sftp ftp tftp telnet mail mailx sendmail mutt sshfs: +upload +exact
nc ncat netcat nc.traditional nc.openbsd:
  does: url via:socket +upload +exact =download
  options: { text: -p -w -s -i -q -x -X -e -c --exec --sh-exec --lua-exec }
  when:
    -e|-c|--exec|--sh-exec|--lua-exec: text... via:socket +upload +exact
    -l|--listen: text... via:socket +upload +exact =download
    -z: url text...
socat: text... via:socket +upload +exact =download
cloudflared localtunnel lt bore tailscale chisel: +upload
ping ping6 traceroute tracepath mtr whois:
  does: url
  options: { text: -c -i -W -w -t -s -m, undescribed: -f -p }
dig nslookup host:
  does: url text...
  options: { text: -t -p -x, undescribed: -f }
  when:
    first=@*,+*,a,aaaa,mx,txt,ns,cname: text url text...
rclone:
  commands: { ls lsd lsl lsf lsjson size version listremotes about: nothing, "*": +publish +exact }
ssh-add ssh-copy-id ssh-agent pass op bw secret-tool keyctl sops: +credential
gpg gpg2:
  options: { secret: --passphrase }
  does: +credential
  when: { --verify|-k|--list-keys|--fingerprint no(--export-secret-keys|--delete-secret-keys|--delete-keys|-d|-o): mention... }
openssl:
  whole_options: true
  shared:
    read: -in -CAfile
    replace: -out -keyout
    login: -pass -passin -passout -password
    secret: -k -K -hmac
    undescribed: -engine -provider -config
  commands:
    version rand list ciphers: nothing
    x509 verify dgst sha256 sha1 md5 base64 crl asn1parse: mention...
    s_client s_server: text... via:socket +upload +exact =download
