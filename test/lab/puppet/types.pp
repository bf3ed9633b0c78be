$dir = '/srv/types'

file_line {
  default:   path => "${dir}/lines";
  'there':   line => 'one';
  'append':  line => 'appended';
  'match':   line => 'Port 2222', match => '\A#?Port\s';
  'many':    line => 'key=3', match => '^key=', multiple => true;
  'after':   line => 'two', after => '^one$';
  'keep':    line => 'last=1', match => '^last', replace => false;
  'missing': line => 'never', match => '^never', append_on_no_match => false;
  'drop':    ensure => absent, match => '^drop', match_for_absence => true;
}

ini_setting {
  default:   path => "${dir}/app.ini";
  'global':  setting => 'next', value => 2;
  'change':  section => 'other', setting => 'x', value => 'new value';
  'default': section => 'main', setting => 'b', value => true;
  'add':     section => 'main', setting => 'c', value => '3';
  'gone':    section => 'main', setting => 'gone', ensure => absent;
  'only':    section => 'lonely', setting => 'only', ensure => absent;
  'section': section => 'new', setting => 'k', value => 'v', key_val_separator => '=';
}

host {
  default:  target => "${dir}/hosts";
  'old':    ip => '10.0.0.9';
  'gone':   ensure => absent;
  'db.lan': ip => 'fd00::5', host_aliases => ['db', 'pg'], comment => 'the database';
}

ssh_authorized_key {
  default:          user => 'plain', type => 'ssh-ed25519';
  'ann@laptop':     key => 'AAAAC3NzaC1lZDI1NTE5';
  'backup of site': key => 'AAAAB3NzaC1yc2E=', type => 'rsa', options => ['no-pty', 'command="run it, now"'];
}

cron {
  default:   user => 'plain';
  'changed': command => '/bin/new', minute => 30;
  'gone':    ensure => absent;
  'report':  command => '/bin/report >/dev/null', minute => [0, 30], hour => '*/2', weekday => 'Monday', month => '1-6', environment => ['A=1', 'B=2'];
  'boot':    command => '/bin/boot', special => 'reboot';
}

file { "${dir}/old/kept.log": }
tidy { "${dir}/old": age => '1w', type => mtime, recurse => 2, matches => '*.log' }
tidy { "${dir}/big": size => '1k', recurse => true }

concat { 'joined': path => "${dir}/joined", warn => true, ensure_newline => true, order => numeric, mode => '0600', owner => 'plain' }
concat::fragment {
  default: target => 'joined';
  'b':     content => 'ten';
  'a':     content => "also ten\n";
  'c':     source => ["${dir}/none", "${dir}/piece"], order => 9;
}
concat { "${dir}/empty": }

Concat['joined'] ~> anchor { 'between': } ~> exec { "/bin/touch ${dir}/notified": refreshonly => true }
