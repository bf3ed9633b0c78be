#!/usr/bin/env bash
# Inside the sealed lab: runs an empty OpenStack in the current directory, on loopback, until standard input closes.
# Nova's hypervisor is its fake one, so servers go through all their states and no guest runs. cloud.ts seeds it.
set -euo pipefail
[ "${BILLET_LAB-}" = sealed ] || { echo 'This runs only inside the lab.' >&2; exit 1; }
here=$(dirname "$0")
root=$(bash "$here/unpack.sh")
postgres=$(echo /usr/lib/postgresql/*/bin)
database=postgresql://postgres@127.0.0.1:25432

admin='auth_type = password
auth_url = http://127.0.0.1:25000/v3
username = admin
password = dummy
project_name = admin
user_domain_id = default
project_domain_id = default'

cat >common.conf <<CONF
[DEFAULT]
transport_url = fake:/
state_path = $PWD
bind_host = 127.0.0.1
[oslo_concurrency]
lock_path = $PWD
[keystone_authtoken]
$admin
token_cache_time = 3600
CONF
cat >keystone.conf <<CONF
[database]
connection = $database/keystone
[identity]
password_hash_rounds = 4
[cache]
enabled = true
backend = dogpile.cache.memory
CONF
cat >placement.conf <<CONF
[placement_database]
connection = $database/placement
CONF
cat >glance.conf <<CONF
[DEFAULT]
bind_port = 25292
workers = 0
enabled_backends = files:file
limit_param_default = 2
[glance_store]
default_backend = files
[files]
filesystem_store_datadir = $PWD/images
[database]
connection = $database/glance
[paste_deploy]
flavor = keystone
config_file = $root/usr/share/glance-common/glance-api-paste.ini
CONF
cat >neutron.conf <<CONF
[DEFAULT]
bind_port = 25696
api_paste_config = $root/usr/share/neutron-common/api-paste.ini
core_plugin = ml2
service_plugins = router
api_workers = 0
rpc_workers = 0
rpc_state_report_workers = 0
pagination_max_limit = 4
dhcp_agent_notification = false
router_auto_schedule = false
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
[database]
connection = $database/neutron
[ml2]
type_drivers = local
tenant_network_types = local
mechanism_drivers = l2population
extension_drivers = port_security
CONF
cat >nova.conf <<CONF
[DEFAULT]
host = fake
my_ip = 127.0.0.1
osapi_compute_listen = 127.0.0.1
osapi_compute_listen_port = 25774
compute_driver = fake.FakeDriver
vif_plugging_timeout = 0
service_down_time = 86400
[wsgi]
api_paste_config = $root/usr/share/nova-common/api-paste.ini
[api]
max_limit = 2
[api_database]
connection = $database/nova_api
[database]
connection = $database/nova
[vnc]
enabled = false
[placement]
$admin
[neutron]
$admin
CONF
mkdir -p /etc/keystone/{fernet,credential}-keys
for directory in /etc/keystone/*-keys; do head -c 32 /dev/urandom | basenc --base64url >"$directory/0"; done

chmod 755 .
install -d -o postgres data
as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups)
"${as_postgres[@]}" "$postgres/initdb" --no-sync --auth=trust --encoding=UTF8 data >/dev/null
printf 'CREATE DATABASE %s STRATEGY file_copy\n' keystone placement glance neutron nova nova_api nova_cell0 |
  "${as_postgres[@]}" "$postgres/postgres" --single -F -D data -c log_checkpoints=off >/dev/null
"${as_postgres[@]}" "$postgres/postgres" -F -D data -h 127.0.0.1 -p 25432 -k '' -c jit=off -c join_collapse_limit=1 &>postgres.log &
trap 'kill -KILL -- -$$' EXIT
until "$postgres/pg_isready" -q -U postgres -h 127.0.0.1 -p 25432; do sleep 0.1; done

for service in keystone placement glance neutron nova; do
  env -i PYTHONPATH="$root/usr/lib/python3/dist-packages" PYTHONWARNINGS=ignore PATH=/usr/bin \
    /usr/bin/python3 "$here/serve.py" $service &>$service.log &
done
cat <&0 >/dev/null &
# The first to end, which is `cat` unless a service has failed.
wait -n
