class { 'chrony':
  servers         => { 'ntp2.example.org' => ['minpoll 4', 'iburst'], 'ntp1.example.org' => ['iburst'] },
  peers           => ['192.0.2.8'],
  refclocks       => ['SHM 0 offset 0.1', 'PPS /dev/pps0'],
  queryhosts      => ['192.0.2.0/24'],
  keys            => ['25 SHA1 HEX:1dc764e0791b11fa67efc7ecbc4b0d73f68a070c'],
  chrony_password => 'secret',
  log_options     => 'measurements statistics',
  mailonchange    => 'root@example.org',
  port            => 123,
}
