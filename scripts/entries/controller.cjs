// The controller's entry file, by which its systemd unit and `ps` name it.
void import('./controller/main.mjs');
