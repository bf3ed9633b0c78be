file { '@ROOT@/copy': source => '@ROOT@/src/link', links => follow }
file { '@ROOT@/kept-link': source => '@ROOT@/src/link' }
file { '@ROOT@/tree': source => '@ROOT@/src', recurse => true, links => follow }
file { '@ROOT@/mode-through': mode => '0600', links => follow }
file { '@ROOT@/dir-through': ensure => directory, mode => '0700', links => follow }
