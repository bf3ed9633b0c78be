file { '@ROOT@/changed': content => "new\n", backup => '.bak' }
file { '@ROOT@/removed': ensure => absent, backup => '.old' }
file { '@ROOT@/plain': content => "new\n", backup => false }
