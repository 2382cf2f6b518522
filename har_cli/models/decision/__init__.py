"""The last part of every model: `unknown`, confidence, steadying and learning from the wearer."""
