/** Environment variables that a command forwards to a deployment. The controller holds them in memory only. */
export type Credentials = Record<string, string>;

export const CREDENTIALS_HEADER = 'billet-credentials';
