/** The content security policy admits only the `<style>` elements that carry this. */
export const nonce = document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";

// The library that locks scrolling behind a dialog looks for it under this name.
Object.assign(globalThis, { __webpack_nonce__: nonce });
