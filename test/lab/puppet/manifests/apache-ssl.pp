class { 'apache':
  default_ssl_vhost => true,
  mpm_module        => 'prefork',
}

class { 'apache::mod::ssl':
  ssl_compression => false,
  ssl_stapling    => true,
}

include apache::mod::php
include apache::mod::wsgi
include apache::mod::security

apache::vhost { 'secure.example.org':
  port                        => 443,
  docroot                     => '/var/www/secure',
  ssl                         => true,
  ssl_protocol                => ['all', '-SSLv3'],
  ssl_honorcipherorder        => 'on',
  php_admin_values            => { 'memory_limit' => '256M' },
  php_flags                   => { 'display_errors' => false },
  wsgi_daemon_process         => 'app',
  wsgi_daemon_process_options => { 'processes' => '2', 'threads' => '15' },
  wsgi_script_aliases         => { '/' => '/var/www/app.wsgi' },
}

apache::balancer { 'pool': }

apache::balancermember { 'one':
  balancer_cluster => 'pool',
  url              => 'http://192.0.2.1:8009',
  options          => ['ping=5'],
}
