psql pgcli:
  does: text... via:database
  options:
    sql: -c --command
    text: -d -U -p -F -P -R --dbname --username --port --pset
    url: -h --host
    undescribed: -f -v -o --file --set --variable --output
    write: -L --log-file
  when: { -l|--list|-V no(-c|--command): nothing }
mysql mariadb mycli:
  does: text... via:database
  options:
    sql: -e --execute --init-command
    text: -u -P -D -S --user --port --database --socket
    attached-secret: -p --password
    url: -h --host
    undescribed: --pager --tee
sqlite3 duckdb:
  does: read sql... via:database
  whole_options: true
  options: { sql: -cmd -c -s, text: -separator -nullvalue -newline, undescribed: -init -A -f }
clickhouse-client sqlcmd:
  does: text... via:database
  options: { sql: -q -Q --query, text: -d -U -S -u, secret: -P --password, url: -h --host, undescribed: -i --queries-file }
redis-cli valkey-cli:
  options:
    flag: --raw --no-raw --tls --json --scan
    text: -p -n --user --pattern
    secret: -a --pass
    url: -h -u
    undescribed: --eval --pipe --rdb -x --cluster
  does: text... +undescribed
  when:
    first=ping,info,get,mget,keys,scan,type,ttl,pttl,exists,dbsize,strlen,hget,hmget,hgetall,hkeys,hlen,llen,lrange,smembers,scard,zrange,zcard,zscore,xlen,xrange: nothing
    first=auth: text... secret +undescribed
    arg=requirepass,masterauth args=4: text... secret +undescribed
    --scan args=0: nothing
    first=flushall,flushdb,del,unlink: +discard
mongosh mongo mongodump mongoexport mongoimport mongostat mongotop mongofiles cqlsh cypher-shell:
  does: +undescribed
  options: { secret: -p --password }
pg_isready: nothing
pg_dump pg_dumpall:
  options: { replace: -f -r --file --result-file, url: -h --host }
mysqldump mariadb-dump:
  options: { replace: -r --result-file, url: -h --host, text: -u -P, attached-secret: -p --password }
dropdb dropuser pg_restore: +discard
mongorestore:
  does: +discard
  options: { secret: -p --password }
mysqladmin mariadb-admin mysqlimport mysqlcheck:
  does: +discard
  options: { text: -u -h -P, attached-secret: -p --password }
  when: { first=password: text secret +discard }
createdb createuser pg_ctl: +system
