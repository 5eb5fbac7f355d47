model: claude-opus-5-5
description: Open.
