// Who may use the API.

/** A viewer changes nothing and sees no secret. */
export const ROLES = ['viewer', 'operator'] as const;
export type Role = (typeof ROLES)[number];

export interface Caller {
  /** A token's name, or `USER@HOST` for the controller's own user. */
  name: string;
  role: Role;
}

export interface TokenSummary extends Caller {
  createdAt: number;
}

/** Where the API listens besides its unix socket. `tls` has the PEM text, not paths. */
export interface ListenSettings {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}
