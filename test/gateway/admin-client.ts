export const adminToken = 'a-token-for-the-tests';

/** Returns a function that sends an admin API request and resolves to `{ status, body }`. */
export function createAdminClient(origin, token = adminToken) {
  return async (method, path, json) => {
    const init = { method, body: json && JSON.stringify(json), headers: { authorization: `Bearer ${token}` } };
    const response = await fetch(`${origin}/admin/v1${path}`, init);
    return { status: response.status, body: await response.json() };
  };
}
