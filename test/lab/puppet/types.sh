# What types.pp finds on the host.
mkdir -p /srv/types/old/empty /srv/types/old/deep/deeper /srv/types/big
cd /srv/types
printf 'one\n#Port 22\nkey=1\nkey=2\ndrop me\nlast' >lines
printf 'top = 1\n\n[main]\n  a = 1\n  ; b = default\n  gone = 1\n\n[lonely]\nonly=1\n\n[other]\nx=  1\n' >app.ini
printf '# kept\n10.0.0.1\told\told-alias\n10.0.0.2\tgone\n' >hosts
printf 'from a file' >piece
touch -d '10 days ago' old/a.log old/.b.log old/c.txt old/kept.log old/deep/d.log old/deep/deeper/e.log
touch old/new.log big/small
head -c 2048 /dev/zero >big/large
printf 'MAILTO=ops\n5 5 * * * /bin/by-hand\n# Puppet Name: changed\n1 2 * * * /bin/old\n# Puppet Name: gone\nA=b\n@daily /bin/gone\n' | crontab -u plain -
