file { '@ROOT@/dir-stays': ensure => present, content => "ignored\n", mode => '0600' }
file { '@ROOT@/link-stays': ensure => present, mode => '0600' }
file { '@ROOT@/never-made': mode => '0600' }
file { '@ROOT@/file-to-dir': ensure => directory }
file { '@ROOT@/file-to-link': ensure => link, target => 'plain' }
file { '@ROOT@/link-to-file': ensure => file }
file { '@ROOT@/link-to-dir': ensure => directory }
file { '@ROOT@/link-gone': ensure => absent }
file { '@ROOT@/short-link': ensure => '@ROOT@/plain' }
file { '@ROOT@/target-only': target => '@ROOT@/plain' }
file { '@ROOT@/emptied': content => '' }
file { '@ROOT@/dir-with-content': ensure => directory, content => "ignored\n" }
file { '@ROOT@/absent-with-content': ensure => absent, content => "ignored\n" }
file { 'by-name': name => '@ROOT@//named/../by-name', ensure => file }
