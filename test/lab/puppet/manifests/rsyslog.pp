# The module's main template reads this from the top scope.
$modules = ['$ModLoad imuxsock', '$ModLoad imklog']

class { 'rsyslog':
  purge_rsyslog_d => true,
  perm_file       => '0600',
}

class { 'rsyslog::server':
  enable_udp    => false,
  server_dir    => '/srv/logs/',
  port          => '10514',
  custom_config => '',
}

rsyslog::snippet { 'shop':
  content => ':programname, isequal, "shop" /var/log/shop.log',
}

rsyslog::imfile { 'audit':
  file_name     => '/var/log/audit.log',
  file_tag      => 'audit',
  file_facility => 'local6',
}
