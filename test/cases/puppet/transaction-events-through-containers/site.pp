class empty { }
define pair() {
  file { "@ROOT@/${title}": content => "1\n" }
  exec { "${title}-member": command => "/bin/echo ${title}-member >> @ROOT@/trace", refreshonly => true }
}
class files_only { file { '@ROOT@/settled': ensure => absent } }
include empty, files_only
file { '@ROOT@/conf': content => "1\n", notify => [Class['empty'], Class['files_only'], Pair['told']] }
pair { ['told', 'untold']: }
pair { 'dry': noop => true }
exec { '/bin/echo wrong-after-empty >> @ROOT@/trace': refreshonly => true, subscribe => Class['empty', 'files_only'] }
exec { '/bin/echo after-untold >> @ROOT@/trace': refreshonly => true, subscribe => Pair['untold'] }
exec { '/bin/echo wrong-after-dry >> @ROOT@/trace': refreshonly => true, subscribe => Pair['dry'] }
exec { '/bin/echo wrong-noop >> @ROOT@/trace': refreshonly => true, noop => true, subscribe => File['@ROOT@/conf'], notify => Exec['beyond'] }
exec { 'beyond': command => '/bin/echo wrong-beyond >> @ROOT@/trace', refreshonly => true }
exec { '/bin/echo last-written >> @ROOT@/trace': creates => '@ROOT@/untold' }
