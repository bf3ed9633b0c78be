file { '@ROOT@/remote': source => '@ROOT@/a', recurse => remote, purge => true, mode => '0600' }
file { '@ROOT@/both': source => '@ROOT@/a', recurse => true, mode => '0600', ignore => ['*.tmp', 'su[b]'] }
file { '@ROOT@/mirror': source => '@ROOT@/a', recurse => true, purge => true, force => true }
file { '@ROOT@/merged': source => ['@ROOT@/a', '@ROOT@/none', '@ROOT@/b'], recurse => true, sourceselect => all }
file { '@ROOT@/limited': ensure => directory, recurse => true, recurselimit => 1, mode => '0600' }
file { '@ROOT@/nested': ensure => directory, recurse => true, purge => true, force => true, mode => '0600' }
file { '@ROOT@/nested/sub': ensure => directory }
file { '@ROOT@/flat': source => '@ROOT@/a' }
