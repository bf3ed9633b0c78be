file { '@ROOT@/content': content => "new\n", replace => false, mode => '0600' }
file { '@ROOT@/made': content => "new\n", replace => no }
file { '@ROOT@/link': ensure => link, target => 'made', replace => false }
file { '@ROOT@/kind': ensure => directory, replace => false }
file { '@ROOT@/absent': ensure => absent, replace => false }
