import { defineConfig } from "vite";

export default defineConfig({
  build: {
    target: "es2022",
    // The gateway's content security policy allows no `data:` URL.
    assetsInlineLimit: 0,
    // Libraries mark their modules "use client", which means nothing without server rendering.
    rollupOptions: { onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning) },
  },
  server: { proxy: { "/v1": process.env.EARMARK_URL ?? "http://127.0.0.1:8080" } },
});
