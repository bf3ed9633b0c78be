#!/bin/sh
set -eu
url=http://$BILLET_ADDRESS:$BILLET_PORT_HTTP
wait_for() { curl --silent --noproxy '*' --output /dev/null --retry 120 --retry-delay 1 --retry-all-errors "$@"; }

rm -rf webapps/hello staged
# The server detaches, and `su -` clears its environment.
su - appserver -c 'cd "$1" && CATALINA_BASE=$1 "$2/bin/catalina.sh" start' sh "$CATALINA_BASE" "$CATALINA_HOME"
wait_for "$url/"

# The deploy tool: it hands over the application, waits until Tomcat has taken it, and exits.
cp -R hello staged
mv staged webapps/hello
wait_for --fail "$url/hello/"
echo 'Deployed hello.'
