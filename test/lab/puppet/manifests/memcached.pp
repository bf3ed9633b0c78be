class { 'memcached':
  max_memory      => '12%',
  listen_ip       => '192.0.2.1',
  udp_port        => 0,
  max_connections => 2048,
  max_item_size   => '4m',
  verbosity       => 'v',
  extended_opts   => ['lru_crawler', 'lru_maintainer'],
  install_dev     => true,
}
