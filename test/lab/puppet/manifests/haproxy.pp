class { 'haproxy':
  merge_options    => true,
  global_options   => { 'log' => ['/dev/log local0', '/dev/log local1 notice'], 'maxconn' => '200' },
  defaults_options => { 'mode' => 'http', 'timeout' => ['connect 5s', 'client 30s', 'server 30s'], 'maxconn' => '100' },
}

haproxy::listen { 'stats':
  ipaddress => '127.0.0.1',
  ports     => '9000',
  options   => { 'stats' => ['enable', 'uri /'] },
}

haproxy::frontend { 'web':
  bind    => { '127.0.0.10:8081' => [], '127.0.0.2:8081' => ['name second'] },
  options => [{ 'acl' => ['is_api path_beg /api'] }, { 'use_backend' => 'shop if is_api' }, { 'default_backend' => 'shop' }],
}

haproxy::backend { 'shop':
  options => { 'balance' => 'roundrobin', 'option' => ['httpchk'] },
}

haproxy::balancermember { 'shop':
  listening_service => 'shop',
  server_names      => ['web1', 'web2'],
  ipaddresses       => ['127.0.0.3', '127.0.0.4'],
  ports             => '8002',
  options           => ['weight 5'],
  define_cookies    => true,
}

haproxy::listen { 'named':
  ipaddress => 'localhost',
  ports     => ['9001', '9002'],
  mode      => 'tcp',
}

haproxy::userlist { 'admins':
  users  => ['ops insecure-password secret'],
  groups => ['all users ops'],
}

haproxy::mapfile { 'domains':
  mappings => [{ 'shop.example.org' => 'shop' }, 'www.example.org shop'],
}
