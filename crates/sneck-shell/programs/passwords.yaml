# Programs that are described mainly for the secrets in their arguments.

sshpass:
  does: command
  options: { secret: -p, read: -f, text: -d -P, flag: -e -v }
ssh-keygen:
  does: +credential
  options: { secret: -N -P, text: -t -b -C }
vault:
  does: +credential
  commands: { login: secret +credential }
keytool jarsigner:
  does: +undescribed
  whole_options: true
  options: { secret: -storepass -keypass -srcstorepass -deststorepass -srckeypass -destkeypass -new }
htpasswd:
  does: +undescribed
  when: { -b: text... secret +undescribed }
useradd usermod:
  does: +system
  options: { secret: -p --password }
ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami:
  does: +undescribed
  options: { secret: -w }
mosquitto_pub mosquitto_sub ipmitool:
  does: +undescribed
  options: { secret: -P --pw }
influx rabbitmqadmin skopeo buildah oras crane:
  does: +undescribed
  options: { secret: -p --password --token, login: --creds --src-creds --dest-creds }
rar unrar:
  does: +undescribed
  options: { attached-secret: -p }
sqlplus sqlldr rman expdp impdp:
  does: login +undescribed
  whole_options: true
nmcli:
  does: named-secret... +undescribed
  when: { -s|--show-secrets|arg=show-password: named-secret... +credential }
smbclient:
  does: +upload
  options: { login: -U --user }
lftp:
  does: +upload
  options: { login: -u }
ngrok:
  does: +upload
  when:
    arg=authtoken,add-authtoken: text... secret +upload
passwd chpasswd: +system +secret-input
rabbitmqctl:
  does: +undescribed
  when: { "first=add_user,change_password,authenticate_user args=3": text... secret +undescribed }
mc:
  does: +undescribed
  when: { first=alias args=6: text... secret +undescribed }
gopass lpass: +credential
doppler infisical chamber:
  does: +undescribed
  when: { "first=secrets,export,read,env": +credential }
