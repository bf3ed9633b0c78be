class base {
  $port = 80
  file { '@ROOT@/conf': content => "base\n", mode => '0600' }
  exec { 'first': command => '/bin/echo first >> @ROOT@/trace', require => Exec['second'] }
  exec { 'second': command => '/bin/echo second >> @ROOT@/trace' }
  exec { 'third': command => '/bin/echo third >> @ROOT@/trace' }
}
class child ($url = "http://x:${base::port}") inherits base {
  File['@ROOT@/conf'] { content => "${port} ${url}\n", mode => undef }
  Exec['first'] { require +> Exec['third'] }
}
include child
file { '@ROOT@/outside': content => "${child::port} [${child::kernel}]\n" }
