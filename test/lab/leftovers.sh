# Keeps what billet has left on this machine out of the lab and its hosts. sealed.sh and hosts/boot.sh source it.

# Prints the real path of each leftover, ended by a NUL.
list_leftovers() {
  local path home paths
  paths=(
    /var/lib/billet /var/lib/billett*.sh /var/lib/juju
    /etc/systemd/system/{,*.wants/}billet*
    /var/lib/lxd /var/snap/lxd
  )
  for home in /root /home/*; do
    paths+=("$home"/{.billet,.local/state/billet,.ssh/known_hosts} "$home"/.config/systemd/user/{,*.wants/}billet*)
  done
  for path in "${paths[@]}"; do
    if [ -e "$path" ] || [ -L "$path" ]; then printf '%s/%s\0' "$(realpath "${path%/*}")" "${path##*/}"; fi
  done
}

# Takes a directory, and the upper directory of an overlay that is yet to be mounted over it. Hides the leftovers with
# whiteouts, which takes no time however large they are, and deletes nothing.
hide_leftovers() {
  local lower=${1%/} upper=$2 path below step steps
  while IFS= read -r -d '' path; do
    [[ $path == "$lower"/* ]] || continue
    IFS=/ read -r -a steps <<<"${path#"$lower"/}"
    below=
    for step in "${steps[@]::${#steps[@]}-1}"; do
      below+=/$step
      [ -d "$upper$below" ] || copy_directory "$lower$below" "$upper$below"
    done
    [ -e "$upper$below/${steps[-1]}" ] || mknod "$upper$below/${steps[-1]}" c 0 0
  done <"$BILLET_LAB_LEFTOVERS"
}

# An overlay shows the owner and mode of the upper directory.
copy_directory() {
  mkdir "$2"
  chown --reference="$1" "$2"
  chmod --reference="$1" "$2"
}

# Takes the /etc of a mounted overlay. Removes the users that billet made for applications: they alone have no comment,
# no home and a shell. PostgreSQL's package uses such a user if it finds one, and the lab needs that.
remove_application_users() {
  local name
  for name in $(awk -F: '$1 != "postgres" && $5 == "" && $6 == "/nonexistent" && $7 == "/bin/sh" { print $1 }' "$1/passwd"); do
    sed -i "/^$name:/d" "$1"/{passwd,shadow,group,gshadow}
  done
}
