/** Encrypts what must not be readable in the store, with a key that is kept outside it. */
export interface Vault {
  seal(text: string): string;
  open(sealed: string): string;
  /** A keyed hash, so that a stored digest of text with a secret in it does not help to guess the secret. */
  digest(text: string): string;
}
