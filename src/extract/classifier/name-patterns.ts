/**
 * Patterns for the id, class and other names of an element. The classifier and the browser's injected script share
 * them, so that a page is rendered for the same elements that the render then waits for.
 */
export const namePatterns = {
  /** A secondary component, whose absence does not indicate missing main content. */
  widget:
    /modal|portal|toast|dialog|overlay|popup|tooltip|fb-root|chat|cookie|consent|comment|disqus|(?<![a-z])ads?(?![a-z])|advert|banner|search(?![\s_-]?result)|menu|nav|footer|header|widget|share|social|newsletter|related|recommend|recently|sidebar|toolbar|topbar|icon|logo|button|divider|spacer|sentinel|announcer|captcha|status|notif|snackbar|message|error|^top/i,
  /** A container of main content. Only the last word of a name counts: `product-grid`, but not `grid-gap`. */
  container:
    /(?:grid|list(?:ings?)?|results?|items|products|posts|articles|entries|cards|rows|feed|catalog(?:ue)?|table|jobs|content|body|story)(?:[_-]?(?:container|wrapper|root))?(?:\s|$)/i,
  /** A frame with an advertisement, a player, a map or a widget. Also matched against its `src`, `title` and `allow`. */
  secondaryFrame:
    /(?<![a-z])(?:ads?|adserver|adframe|adslot|maps?|chat)(?![a-z])|advert|sponsor|banner|doubleclick|syndication|safeframe|video|player|youtube|vimeo|autoplay|encrypted-media|captcha|consent|cookie|comment|disqus|newsletter/i,
};

/** The minimum size of a cross-origin frame with main content, in CSS pixels. It exceeds every standard advertisement. */
export const minContentFrameSize = { width: 480, height: 300 };
