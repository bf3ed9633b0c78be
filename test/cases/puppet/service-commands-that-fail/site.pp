file { '@ROOT@/conf': content => "1\n", notify => Service['no-start', 'no-restart'] }
service { 'no-start':
  ensure => true, provider => base,
  status => '/bin/echo no-start-status >> @ROOT@/trace; exit 3',
  start => '/bin/echo no-start-start >> @ROOT@/trace; exit 1',
}
service { 'no-restart':
  ensure => running, provider => base,
  status => '/bin/echo no-restart-status >> @ROOT@/trace',
  stop => '/bin/echo no-restart-stop >> @ROOT@/trace; exit 1',
  start => '/bin/echo wrong >> @ROOT@/trace',
}
service { 'by-binary': ensure => running, provider => base, binary => '/usr/bin/touch @ROOT@/up', status => '/usr/bin/test -e @ROOT@/up' }
exec { '/bin/echo wrong-dependant >> @ROOT@/trace': require => Service['no-restart'] }
