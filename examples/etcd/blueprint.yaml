# A three-member etcd cluster that forms from `peers`, and keeps its quorum through a change:
#
#   billet deploy examples/etcd
#   billet exec etcd/0 -- etcdctl member list
#   billet deploy examples/etcd --input snapshot_count=5000    # restarts one member at a time
#
# As root it installs Debian's packages. It has no TLS and no passwords, so keep it on a private network.
name: etcd

inputs:
  snapshot_count: { type: integer, default: 100000, description: How many writes there are between snapshots. }

applications:
  etcd:
    # etcd reads the list of members only at its first start. Tell it of a later one with `etcdctl member add`.
    units: 3
    user: etcd
    protect: true
    ports: { client: 2379, peer: 2380 }
    env:
      ETCD_NAME: "member{{ unit.slot }}"
      ETCD_DATA_DIR: data
      ETCD_LISTEN_CLIENT_URLS: &client "http://{{ unit.address }}:{{ ports.client }}"
      ETCD_ADVERTISE_CLIENT_URLS: *client
      ETCD_LISTEN_PEER_URLS: &peer "http://{{ unit.address }}:{{ ports.peer }}"
      ETCD_INITIAL_ADVERTISE_PEER_URLS: *peer
      # No unit starts until every peer has an address, so all three see the same list.
      ETCD_INITIAL_CLUSTER: >-
        {% for peer in peers %}member{{ peer.slot }}=http://{{ peer.address }}:{{ ports.peer }}
        {%- unless forloop.last %},{% endunless %}{% endfor %}
      ETCD_INITIAL_CLUSTER_TOKEN: "{{ deployment.name }}"
      ETCD_SNAPSHOT_COUNT: "{{ inputs.snapshot_count }}"
      ETCDCTL_ENDPOINTS: *client
    resources:
      - package: etcd-server
      - package: etcd-client
    hooks:
      # etcd takes missing data for a first start, so the file `initialised` records that this member has had data.
      pre-start: |
        if [ -e initialised ] && [ ! -e data/member ]; then
          echo "the data in $BILLET_DIR/data has vanished; put it back, or to start empty remove $BILLET_DIR/initialised" >&2
          exit 1
        fi
      post-start: touch initialised
    service:
      start: exec etcd
      # This passes only through a quorum, so the next member waits until this one has rejoined.
      ready: { command: etcdctl endpoint health }
    rollout:
      # Members stay connected to each other, so a drain always takes the whole time.
      drain-timeout: 2s
