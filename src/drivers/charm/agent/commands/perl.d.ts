// The build bundles a Perl source file as a string.
declare module '*.pl' {
  const text: string;
  export default text;
}
