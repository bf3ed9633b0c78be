class app::web { exec { '/bin/echo web >> @ROOT@/trace': require => Exec['plain'] } }
include app::web
exec { 'plain': command => '/bin/echo plain >> @ROOT@/trace' }
exec { 'marked': command => '/bin/echo marked >> @ROOT@/trace', tag => ['Blue', 'x::y'] }
file { '@ROOT@/conf': content => "1\n" }
