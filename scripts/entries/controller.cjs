// The controller's entry file, by which its systemd unit and `ps` name it.
require('./controller/main.cjs');
