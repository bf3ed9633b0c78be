# The module's main template reads this from the top scope.
$modules = ['$ModLoad imuxsock', '$ModLoad imklog']

class { 'rsyslog::client':
  server        => 'logs.example.org',
  remote_type   => 'udp',
  log_local     => true,
  custom_config => '',
}
