/** A newer server keeps working with this extension. An older one may lack what it asks for. */
export function isOlder(server: string, extension: string): boolean {
  const release = (version: string) => /^\d+(\.\d+)*/.exec(version)?.[0] ?? "0";
  return release(server).localeCompare(release(extension), "en", { numeric: true }) < 0;
}
