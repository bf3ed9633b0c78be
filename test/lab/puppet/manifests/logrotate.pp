logrotate::rule { 'shop':
  path          => ['/var/log/shop/*.log', '/var/log/shop/jobs/*.log'],
  rotate        => '14',
  rotate_every  => 'day',
  compress      => true,
  delaycompress => true,
  missingok     => true,
  ifempty       => false,
  create        => true,
  create_mode   => '0640',
  create_owner  => 'shop',
  create_group  => 'adm',
  sharedscripts => true,
  postrotate    => 'systemctl reload shop',
}

logrotate::rule { 'busy':
  path         => '/var/log/busy.log',
  rotate_every => 'hour',
  size         => '100M',
  copytruncate => true,
}
