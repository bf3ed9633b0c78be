class { 'apache':
  default_vhost    => false,
  mpm_module       => 'event',
  servername       => 'www.example.org',
  server_tokens    => 'Prod',
  server_signature => 'Off',
  trace_enable     => 'Off',
  log_formats      => { 'timed' => '%h %t \"%r\" %>s %D' },
}

include apache::mod::status
include apache::mod::remoteip
include apache::mod::expires

apache::vhost { 'www.example.org':
  port            => 80,
  docroot         => '/var/www/site',
  serveraliases   => ['example.org'],
  headers         => ['set X-Frame-Options DENY'],
  aliases         => [{ 'alias' => '/static', 'path' => '/var/www/site' }],
  error_documents => [{ 'error_code' => '404', 'document' => '/missing.html' }],
  setenv          => ['SITE shop'],
  directories     => [
    { 'path' => '/var/www/site', 'options' => ['FollowSymLinks'], 'allow_override' => ['None'] },
    { 'path' => '/admin', 'provider' => 'location', 'require' => { 'enforce' => 'any', 'requires' => ['ip 127.0.0.1'] } },
  ],
  rewrites        => [{ 'comment' => 'old', 'rewrite_cond' => ['%{HTTP_HOST} ^old'], 'rewrite_rule' => ['^/(.*) /new/$1 [L]'] }],
}

apache::vhost { 'api.example.org':
  port                => 8080,
  docroot             => '/var/www/api',
  proxy_preserve_host => true,
  proxy_pass          => [{ 'path' => '/', 'url' => 'http://127.0.0.1:3000/', 'params' => { 'timeout' => 5, 'retry' => 0 } }],
  redirect_source     => ['/v0'],
  redirect_dest       => ['/v1'],
  redirect_status     => ['permanent'],
  access_log_format   => 'timed',
}

apache::custom_config { 'limits':
  content => "LimitRequestBody 1048576\n",
}

file { '/var/www/site/index.html':
  content => "shop\n",
}
