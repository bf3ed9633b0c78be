/** Of the settings that every cloud has, those that a later deploy may change. */
export const MUTABLE_CLOUD_SETTINGS = ['image', 'user', 'ssh-from', 'boot-timeout', 'runtime', 'container-image'];
